"""The bundled feature templates, installed as crftool.templates."""
