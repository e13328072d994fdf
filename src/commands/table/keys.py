# SPDX-License-Identifier: Apache-2.0
"""Makes the tables of keys in docs/configuration.md from the rows of src/config/table.c."""

import re

from manual import table

# A row's strings are its name, meaning, `initial` and `documented`, unless one is given by name.
# A macro in place of `initial` depends on the build, so its row also has `documented`.
ROW = re.compile(r'\{ "(?P<name>\w+)", value_\w+, [\w()]+, "(?P<meaning>[^"]+)"'
                 r'(?:, (?:"(?P<initial>[^"]+)"|[A-Z_]+))?'
                 r'(?:, (?:\.documented = )?"(?P<documented>[^"]+)")?'
                 r'(?:, \.in_settings = true)? \}')


def key_table(rows: str) -> str:
    keys = list(ROW.finditer(rows))
    if len(keys) != rows.count('{ "'):
        raise ValueError("a row of src/config/table.c has a form that keys.py does not know")
    return table(["Key", "Default", "Meaning"], (
        [f"`{key['name']}`",
         key["documented"] or (f"`{key['initial']}`" if key["initial"] else "none"),
         key["meaning"]] for key in keys))


def key_tables(source: str) -> dict[str, str]:
    """The table of each array of keys, by the array's name."""
    joined = " ".join(source.split()).replace('" "', "")
    arrays = re.findall(r"const struct key (\w+)\[\] = \{(.*?)\{ 0 \}", joined)
    return {name: key_table(rows) for name, rows in arrays}
