"""The parts of a POMDP: its sensor, its network, its solution and its episodes."""
