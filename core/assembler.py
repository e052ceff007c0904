"""Readings to scans."""
