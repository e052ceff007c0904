"""`wideep demo`: a whole site in one process, with a simulated building in place of the hardware."""
