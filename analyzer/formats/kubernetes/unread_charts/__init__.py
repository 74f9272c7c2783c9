"""What stands for a release whose chart was not read. `stand_ins.stand_ins` is the way in."""
