"""Sources of evidence. Each scores every row's classes without the help of the row's own label."""
