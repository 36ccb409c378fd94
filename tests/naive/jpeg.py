"""Counting off a sequential JPEG scan as a string of bits."""


def codes(definition):
    """A Huffman table's symbols by their codes (T.81, annex C)."""
    table, code, symbols = {}, 0, iter(definition[16:])
    for length, count in enumerate(definition[:16], 1):
        for _ in range(count):
            table[f"{code:0{length}b}"], code = next(symbols), code + 1
        code *= 2
    return table


def bytes_needed(coded, blocks):
    """The bytes of unescaped data that `blocks`, pairs of DC and AC tables, take. None if they do not fit."""
    bits, at = "".join(f"{byte:08b}" for byte in coded), 0
    for dc, ac in blocks:
        k = 0
        while k < 64:
            table = ac if k else dc
            code = next((bits[at : at + n] for n in range(1, 17) if bits[at : at + n] in table), None)
            if code is None:
                return None
            zeros, size = divmod(table[code], 16)
            at += len(code) + size
            if k and size == 0 and zeros < 15:
                break
            k += zeros + 1
            if k > 64 and size:
                return None
    return (at + 7) // 8 if at <= len(bits) else None
