"""Indoor positions from signal strength."""
