"""Telling a file's format from its first bytes, and the names under which photos are saved."""

SIGNATURE_SIZE = 32

RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif"),
    *RAW_SUFFIXES,
}
UNSUPPORTED_SUFFIXES = {".avif", ".bmp", ".jp2", ".jxl"}
"""Photos that cannot be read. They are refused by name, since passing over them would hide evidence."""

_RAW_SIGNATURES = (
    b"FUJIFILM",
    b"IIRO",
    b"IIRS",
    b"MMOR",
    b"IIU\0",
    b"\0MRM",
    b"FOVb",
    b"II\x1a\0",
)
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def format_of(start: bytes, suffix: str) -> str | None:
    """``"JPEG"``, ``"PNG"``, ``"TIFF"``, ``"WebP"``, ``"HEIC"``, ``"RAW"`` or None.

    Content decides. The suffix only tells RAW files from the TIFF files that most of them resemble.
    """
    if start.startswith(b"\xff\xd8"):
        return "JPEG"
    if start.startswith(b"\x89PNG"):
        return "PNG"
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "WebP"
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS:
        return "HEIC"
    if suffix.lower() in RAW_SUFFIXES or start.startswith(_RAW_SIGNATURES) or start[4:12] == b"ftypcrx ":
        return "RAW"
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "RAW" if start[8:11] == b"CR\2" else "TIFF"
    return None
