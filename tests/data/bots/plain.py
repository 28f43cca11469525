"""Takes the first free point of tic-tac-toe."""

import getpass
import os
import pwd
import socket
import sys

assert getpass.getuser() == pwd.getpwuid(os.getuid()).pw_name
assert socket.gethostbyname("localhost") == "127.0.0.1"
free = ["a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3", "c3"]
for line in map(str.strip, sys.stdin):
    with open("debug.log", "a") as log:
        print(line, file=log)
    if line.startswith("END"):
        break
    free = [point for point in free if point != line]
    if line != "orange" and free:
        print(free.pop(0), flush=True)
