"""The gateway's survey: recording its points, keeping them, and handing them out."""
