"""Writes a_1 + ... + a_n as a sum."""

from icl_verify.theory.language.latex.items import Item, Items, flat, has, spelling, split, words


def with_a_sum_for_dots(items: Items) -> Items:
    """Only if the terms differ in nothing but a subscript, which counts from 1."""
    terms, _ = split(items, ["+"])
    gaps = [at for at, term in enumerate(terms) if words(term) == [r"\dots"]]
    if gaps not in ([1], [2]) or len(terms) != gaps[0] + 2 or has(items, ["-"]):
        return items
    first, last, place = terms[0], terms[-1], terms[gaps[0]][0]
    free = [letter for letter in "ijkl" if not has(flat(items), [letter])]
    ends = [x for mark, x in zip(flat(last), [*flat(last)][1:], strict=False) if mark.word == "_"]

    def with_index(index: Item) -> str:
        return spelling(_putting(first, index))

    end = next((x for x in ends if with_index(x) == spelling(last)), None)
    is_steady = gaps == [1] or with_index(place._replace(word="2")) == spelling(terms[1])
    if not (free and end and is_steady) or spelling(first) == spelling(last):
        return items
    index, *marks = (place._replace(word=x) for x in (free[0], "=", "1", "_", "^", r"\sum"))
    below = place._replace(word="{", closing="}", inside=(index, *marks[:2]))
    body = place._replace(word="(", closing=")", inside=tuple(_putting(first, index)))
    return [marks[4], marks[2], below, marks[3], end, body]


def _putting(items: Items, index: Item) -> list[Item]:
    """With that index for each subscript 1."""
    return [
        index
        if before and before.word == "_" and spelling([item]) == "1"
        else item._replace(inside=tuple(_putting(item.inside, index)))
        for before, item in zip([None, *items], items, strict=False)
    ]
