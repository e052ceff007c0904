"""Accounts in the form of Mosquitto's password file."""

import hashlib
import os
from base64 import b64encode

ROUNDS = 101  # Mosquitto's own; the passwords that we make are random, and need no more


def password_line(account: str, password: str) -> str:
    salt = os.urandom(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ROUNDS)
    return f"{account}:$7${ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"
