"""What the workbench's screens do, as calls that take a classifier and give JSON values."""
