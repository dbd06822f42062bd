"""GraphML, read as a stream, with attributes kept as text."""

import re
from xml.parsers import expat

from aptabm.errors import InputError
from aptabm.io.topology import Topology, of_elements


def read_graphml(source: str, text: str) -> Topology:
    reader = _Reader(source, text.count("\n", 0, len(text) - len(text.lstrip())))
    try:
        reader.parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        line = error.lineno + reader.skipped
        raise InputError(
            f"{source}:{line}: not valid XML: {expat.ErrorString(error.code)}."
        ) from None
    if reader.graphs != 1:
        raise InputError(f"{source}: expected one <graph> in GraphML, but found {reader.graphs}.")
    if len(reader.directions) > 1:
        raise InputError(f"{source}: mixes directed and undirected links. Make them all one kind.")
    return of_elements(
        source,
        reader.nodes,
        reader.edges,
        reader.lines["node"],
        reader.lines["edge"],
        directed=True in reader.directions,
        keys_are_serial=all(re.fullmatch(r"n?\d+(::n\d+)*", key or "") for key, _ in reader.nodes),
    )


class _Reader:
    def __init__(self, source: str, skipped: int) -> None:
        self.source, self.skipped = source, skipped
        self.nodes: list[tuple[str | None, dict[str, str]]] = []
        self.edges: list[tuple[str | None, str | None, dict[str, str]]] = []
        self.lines: dict[str, list[int]] = {"node": [], "edge": []}
        self.graphs = 0
        self.directed = False
        self.directions: set[bool] = set()
        self.names: dict[str, str] = {}  # of the attribute behind each key
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self.key: dict[str, str] = {}  # the declaration being read
        self.open: list[dict[str, str]] = []  # the attributes of each enclosing element
        self.attribute: str | None = None
        self.text: list[str] = []
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = lambda *_: self.refuse("XML entities are not allowed.")

    def refuse(self, cause: str) -> None:
        raise InputError(f"{self.source}:{self.parser.CurrentLineNumber + self.skipped}: {cause}")

    def start(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        self.text.clear()
        if tag == "data":
            self.attribute = self.names.get(given.get("key", ""), given.get("key"))
        elif tag in ("node", "edge"):
            self.open.append(dict(self.defaults[tag]))
            self.lines[tag].append(self.parser.CurrentLineNumber + self.skipped)
            if tag == "node":
                self.nodes.append((given.get("id"), self.open[-1]))
            else:
                self.edges.append((given.get("source"), given.get("target"), self.open[-1]))
                stated = given.get("directed")
                self.directions.add(stated in ("true", "1") if stated else self.directed)
        elif tag == "graph":
            if not self.open:
                self.graphs += 1
                self.directed = given.get("edgedefault") == "directed"
            self.open.append({})
        elif tag == "key":
            self.key = given
            self.names[given.get("id", "")] = given.get("attr.name", given.get("id", ""))
        elif tag == "hyperedge":
            self.refuse("hyperedges are not supported. Write a link for each pair.")

    def end(self, tag: str) -> None:
        tag = tag.rpartition(" ")[2]
        if tag in ("node", "edge", "graph"):
            self.open.pop()
        elif value := "".join(self.text).strip():
            if tag == "data" and self.open and self.attribute:
                self.open[-1][self.attribute] = value
            elif tag == "NodeLabel" and self.open:  # where yEd keeps a node's label
                self.open[-1].setdefault("label", value)
            elif tag == "default":
                for kind, defaults in self.defaults.items():
                    if self.key.get("for", "all") in (kind, "all"):
                        defaults[self.names.get(self.key.get("id", ""), "")] = value
        self.text.clear()
