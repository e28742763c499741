"""Stands in for mmh3, which conda-forge lacks for Arm. PyIceberg hashes with it for bucket partitions."""

import struct


def hash(data):
    """MurmurHash3's 32-bit form, signed."""
    data = data.encode() if isinstance(data, str) else bytes(data)
    mask = 0xFFFFFFFF

    def rotate(word, bits):
        return (word << bits | word >> (32 - bits)) & mask

    def scramble(word):
        return rotate(word * 0xCC9E2D51 & mask, 15) * 0x1B873593 & mask

    state, whole = 0, len(data) // 4 * 4
    for (word,) in struct.iter_unpack("<I", data[:whole]):
        state = (rotate(state ^ scramble(word), 13) * 5 + 0xE6546B64) & mask
    state ^= scramble(int.from_bytes(data[whole:], "little")) ^ len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & mask
    state = (state ^ state >> 13) * 0xC2B2AE35 & mask
    state ^= state >> 16
    return state - (state >> 31 << 32)
