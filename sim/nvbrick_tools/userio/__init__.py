"""The user's side of a command: their files and terminal, and how they write sizes and resets."""
