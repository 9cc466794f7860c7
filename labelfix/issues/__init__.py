"""Finding a dataset's issues: wrong labels, copies, leaks, outliers and classes that overlap."""
