"""on_terminal.py COLUMNS COMMAND...: prints what the command writes to a terminal, ESC as `^`."""

import fcntl
import os
import pty
import struct
import subprocess
import sys
import termios

reader, writer = pty.openpty()
fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, int(sys.argv[1]), 0, 0))
with subprocess.Popen(sys.argv[2:], stdout=writer) as command:
    os.close(writer)
    text = b""
    try:
        while part := os.read(reader, 65536):
            text += part
    except OSError:  # the command has closed the terminal
        pass
print(text.decode().replace("\x1b", "^").replace("\r", ""))
sys.exit(command.returncode)
