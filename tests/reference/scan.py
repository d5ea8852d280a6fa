"""The cosine and Hamming distances, one pair at a time."""

import math


def unit_vector(x):
    for lift in (1.0, 2.0**-600 if max(map(abs, x)) > 1 else 2.0**600):
        total = 0.0
        for value in x:
            total += (value * lift) * (value * lift)
        if 2.0**-900 <= total < math.inf:
            break
    return [value * lift / math.sqrt(total) if total else 0.0 for value in x]


def cosine_distance(x, query):
    cosine = squared_chord = 0.0
    for u, v in zip(unit_vector(x), unit_vector(query), strict=True):
        cosine += u * v
        squared_chord += (u - v) * (u - v)
    return squared_chord / 2 if cosine > 0.5 else min(1 - cosine, 2.0)


def hamming_distance(x, query):
    return sum(a != b for a, b in zip(x, query, strict=True)) / len(x)
