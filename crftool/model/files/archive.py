"""Named arrays in an uncompressed ZIP file, placed so that they can be used where they lie."""

import copy
import struct
import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np

from crftool.base.arrays import CACHE_LINE, Array, Offsets
from crftool.base.mapped_file import bytes_of
from crftool.corpus.text.strings import Strings, StringSet
from crftool.kernels.text.strings import NUMBER_MASK, SLACK
from crftool.model.files.checks import are_offsets, damage_if, require

LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the name and of the extra fields.
EXTRA_FIELD = struct.Struct("<HH")  # an extra field's ID and its length
PADDING_FIELD = 0xD935  # the ID of the extra field that aligns a member's data
ZIP64_FIELD_BYTES = 20
ZIP64_FROM = 1 << 30  # A member of this many bytes or more gets a ZIP64 header.
UNIX = 3  # ZIP's number for that system


def first_member_is(head: bytes, name: str) -> bool:
    """Whether a file that starts with these bytes is a ZIP file whose first member has this name."""
    return head.startswith(b"PK\3\4") and head[LOCAL_HEADER.size :].startswith(name.encode())


def write_archive(arrays: Mapping[str, Array], file: BinaryIO) -> None:
    """Write each array as a member whose data starts on a cache line."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(name)
            is_zip64 = array.nbytes >= ZIP64_FROM
            # With a fixed date and system, equal models are equal files.
            member.create_system = UNIX
            member.external_attr = 0o644 << 16
            header = LOCAL_HEADER.size + len(name) + EXTRA_FIELD.size + (ZIP64_FIELD_BYTES if is_zip64 else 0)
            padding = -(file.tell() + header) % CACHE_LINE
            member.extra = EXTRA_FIELD.pack(PADDING_FIELD, padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=is_zip64) as stream:
                stream.write(array.ravel().view(np.uint8).data)


class Archive:
    """An archive that is open for reading."""

    def __init__(self, file: BinaryIO) -> None:
        with damage_if(zipfile.BadZipFile, NotImplementedError, ValueError):
            self._members = {member.filename: member for member in zipfile.ZipFile(file).infolist()}
        checksums = np.array([member.CRC for member in self._members.values()], np.uint32)
        self._bytes = bytes_of(file, zlib.crc32(checksums.data))

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def within(self, folder: str) -> "Archive":
        """Return the members in a folder as an archive of their own."""
        part, prefix = copy.copy(self), f"{folder}/"
        part._members = {k.removeprefix(prefix): v for k, v in self._members.items() if k.startswith(prefix)}
        return part

    def array(self, name: str, dtype: str) -> Array:
        """Return a member as a flat array, once its CRC is checked. It is copied only if it is misaligned."""
        require(name in self, f"{name} is missing")
        member = self._members[name]
        whole = self._bytes
        require(member.compress_type == zipfile.ZIP_STORED, f"{name} is compressed")
        require(0 <= member.header_offset <= len(whole) - LOCAL_HEADER.size, f"{name} is outside the file")
        require(member.file_size % np.dtype(dtype).itemsize == 0, f"{name} ends within a number")
        after_header = member.header_offset + LOCAL_HEADER.size
        start = after_header + sum(LOCAL_HEADER.unpack_from(whole.data, member.header_offset))
        content = whole[start : start + member.file_size]
        is_intact = len(content) == member.file_size and zlib.crc32(content.data) == member.CRC
        require(is_intact, f"{name} fails its CRC")
        return np.require(content.view(dtype), requirements="A")


def strings_arrays(strings: Strings, folder: str) -> dict[str, Array]:
    """Return the arrays that store the strings, by their names in an archive."""
    return {f"{folder}/text": np.pad(strings.content, (0, SLACK)), f"{folder}/bounds": strings.bounds}


def string_set_arrays(known: StringSet, folder: str) -> dict[str, Array]:
    """Return the arrays that store the set's strings and its hash table, by their names in an archive."""
    return strings_arrays(known.strings, folder) | {f"{folder}/slots": known.index.slots}


def read_strings(archive: Archive, folder: str) -> Strings:
    return checked_strings(archive.array(f"{folder}/text", "u1"), archive.array(f"{folder}/bounds", "<i8"))


def read_string_set(archive: Archive, folder: str) -> StringSet:
    """Return a stored set of strings, once its hash table is known to be safe to search."""
    strings = read_strings(archive, folder)
    slots = archive.array(f"{folder}/slots", "<i8")
    numbers = slots.view("<u4")[::2]  # A slot's low half is its string's number plus 1, or 0 if empty.
    count = len(strings)
    has_a_slot_each = np.count_nonzero(slots) == np.count_nonzero(numbers) == count
    has_an_empty_slot = count < len(slots)  # Without one, a search might never end.
    is_sound = has_a_slot_each and has_an_empty_slot and numbers.max() <= count
    require(is_sound and count < NUMBER_MASK >> 1, "its index is broken")
    return StringSet.indexed(strings, slots)


def checked_strings(text: Array, bounds: Offsets) -> Strings:
    require(are_offsets(bounds, len(text) - SLACK), "its strings' lengths do not add up")
    return Strings(text, bounds)
