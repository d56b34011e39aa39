"""How thorough the tests are: what they cover, and which planted faults they catch."""
