"""Small topologies of our own, beside the built-in machines."""

# With four links a GPU and four ports a switch, these need no build beyond the DGX-1's node and the
# default switch.
FILES = {
    "planes": 'gpus = 4\nswitches = 4\nlinks = [{ a = "gpu0..3", b = "sw0..3" }]',
    "trunks": """gpus = 2
switches = 4
links = [
    { a = "gpu0", b = "sw0..1", count = 2 },
    { a = "sw0", b = "sw2", count = 2 },
    { a = "sw1", b = "sw3", count = 2 },
    { a = "gpu1", b = "sw2..3", count = 2 },
]""",
    "mesh": 'gpus = 12\nlinks = [{ a = "gpu0..11", b = "gpu0..11" }]',
    "mixed": """gpus = 3
switches = 1
links = [{ a = "gpu0..1", b = "sw0" }, { a = "gpu0..1", b = "gpu2" }]""",
    "uneven": """gpus = 3
links = [{ a = "gpu0", b = "gpu1", count = 3 }, { a = "gpu0..1", b = "gpu2" }]""",
}


def machine_name(machine, folder):
    """What to call a machine on the command line. One of `FILES` is written into `folder`."""
    if machine not in FILES:
        return machine
    file = folder / f"{machine}.toml"
    file.write_text(f"format = 1\ngeneration = 1\n{FILES[machine]}\n")
    return str(file)
