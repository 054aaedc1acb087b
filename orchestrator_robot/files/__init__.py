"""What a job leaves in its files/ folder: finding it, and getting it to the server."""
