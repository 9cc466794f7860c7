"""Everything labelfix stores for its users, read and written in one place."""
