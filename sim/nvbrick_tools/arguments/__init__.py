"""What each command takes. It is apart from what they do, in `commands`, so that it loads at once.

Nothing here imports the hardware, the model or a library.
"""
