"""Readers for tables, metadata, taxonomies, edge lists and prior knowledge.

A table passes through these stages, which `tables.read_source` drives:

1. `formats` loads a file or an object as a `Grid` of text cells, a data frame or a matrix.
2. `sheet` parses a grid or a frame into numeric and text columns.
3. `orientation` finds the row labels, and whether the samples are in rows or columns.
4. `conversion` builds a `Table` with samples in rows. Matrices skip stages 2 to 4.
5. `taxonomy`, `kinds` and `ranks` assign lineages, detect abundances and select one rank.

`column_layouts` and `tool_layouts` describe the files of particular programs. Before stage 2,
`wide` and `preambles` select their sample columns, and `long` pivots a long table. `study` joins
tables and metadata.
"""
