"""How a request proves that it comes from an administrator, and stays secret on the broker."""
