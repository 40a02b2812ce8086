"""Jobs that join files to a classifier, and the JSON shapes that front ends share."""
