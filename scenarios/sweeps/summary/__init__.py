"""What the results say, in tables and sentences."""
