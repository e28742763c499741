"""Lets PyIceberg be imported without pyroaring, which conda-forge lacks for Arm. Only format 3 would use it."""

BitMap = set
FrozenBitMap = frozenset
