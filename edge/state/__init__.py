"""The state directory: all that a gateway must remember, safe against a kill, a full disk and damage."""
