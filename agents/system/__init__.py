"""What the operating system gives a process: its cores and its signals."""
