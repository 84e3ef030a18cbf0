"""Writing output whole, and keeping users' text as text."""
