"""What each fix makes of untidy details, and what it leaves alone."""

from collections import Counter

import pytest

from slipmat_gateway import spellings
from slipmat_library.reading.text import clean, from_latin_1
from slipmat_shared.contracts.tidying import (
    Featuring,
    Garbled,
    LetterCase,
    MixName,
    Replace,
    Spaces,
    SplitArtist,
    WebAddresses,
)
from slipmat_shared.contracts.tracks import MAX_TEXT, Details
from slipmat_shared.tidying.fixing import SUGGESTED, fix_details


def changes(fix, **details):
    fixed = fix_details(Details(**details), fix if isinstance(fix, tuple) else [fix])
    return fixed.after.given() if fixed else {}


def title_after(fix, title):
    return changes(fix, title=title).get("title", title)


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ({"find": "(original mix)"}, "Night Bus (Original Mix)", "Night Bus"),
        ({"find": "bus", "replacement": "Tram", "match_case": True}, "Night Bus", "Night Bus"),
        ({"find": "bus", "replacement": "Tram", "match": "words"}, "Busy Bus", "Busy Tram"),
        ({"find": "bus", "replacement": "Tram", "match": "field"}, "Night Bus", "Night Bus"),
        ({"find": "a.c", "replacement": r"\1"}, "abc a.c", r"abc \1"),
        ({"find": "*", "replacement": "u"}, "Sh*t Up", "Shut Up"),
        ({"find": "[*]", "wildcards": True}, "[Promo] Night Bus [320]", "Night Bus"),
        ({"find": " | *", "wildcards": True}, "Night Bus | Free | Download", "Night Bus"),
        ({"find": "* - ", "wildcards": True}, "01 - Night Bus - Dub", "Night Bus - Dub"),
        ({"find": "n*s", "replacement": "Tram", "wildcards": True, "match": "field"}, "Nights Bus", "Tram"),
        ({"find": "Night Bus"}, "Night Bus", "Night Bus"),
    ],
)
def test_find_and_replace(options, before, after):
    assert title_after(Replace(**options), before) == after


def test_many_wildcards_do_not_try_every_way_to_split_the_text():
    assert changes(Replace(find="a*" * 90 + "b", wildcards=True), comment="a" * MAX_TEXT) == {}


def test_a_fix_that_would_make_a_text_too_long_is_passed_over():
    assert changes(Replace(find="a", replacement="aaa"), comment="a" * MAX_TEXT) == {}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("LOST IN THE NIGHT (DJ MOSS VIP)", "Lost in the Night (DJ Moss VIP)"),
        ("don't stop 'til the end, part ii", "Don't Stop 'Til the End, Part II"),
        ("something to hold on to", "Something to Hold on To"),
        ("THE 90S FEAT. MC O'BRIEN", "The 90s feat. MC O'Brien"),
        ("Night Bus (original mix)", "Night Bus (Original Mix)"),
        ("Night Bus (feat. bbno$)", "Night Bus (feat. bbno$)"),
        ("r.e.m. vs mr. mix", "R.E.M. vs Mr. Mix"),
        ("iPhone LOVE song", "iPhone LOVE song"),
        ("ÉTÉ À PARIS", "Été À Paris"),
        ("東京", "東京"),
    ],
)
def test_title_case(before, after):
    assert title_after(LetterCase(), before) == after


def test_a_name_of_one_word_and_a_comment_keep_their_case():
    assert changes(LetterCase(), artist="ABBA", remixer="deadmau5", comment="8A - ENERGY 7") == {}


def test_other_cases():
    assert title_after(LetterCase(style="sentence"), "WHERE I'M GOING, DJ") == "Where I'm going, DJ"
    assert title_after(LetterCase(style="upper"), "Night Bus") == "NIGHT BUS"
    assert title_after(LetterCase(always=True), "Lost In The NIGHT") == "Lost in the Night"


@pytest.mark.parametrize(
    ("artist", "title", "expected"),
    [
        (None, "03. Moss - Night Bus", {"artist": "Moss", "title": "Night Bus"}),
        ("Unknown Artist", "50 Cent – In Da Club", {"artist": "50 Cent", "title": "In Da Club"}),
        (None, "Moss - Night Bus - Radio Edit", {"artist": "Moss", "title": "Night Bus - Radio Edit"}),
        (None, "Moss - Night Bus (Dub Mix)", {"artist": "Moss", "title": "Night Bus (Dub Mix)"}),
        ("Moss", "MOSS - Night Bus", {"title": "Night Bus"}),
        ("Moss", "Night Bus - Part Two", {}),
        (None, "Night Bus - Radio Edit", {}),
        (None, "Jay-Z", {}),
    ],
)
def test_splitting_the_artist_from_the_title(artist, title, expected):
    assert changes(SplitArtist(), artist=artist, title=title) == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Night Bus (Extended Mix)", {"title": "Night Bus", "mix_name": "Extended Mix"}),
        ("Night Bus - Radio Edit", {"title": "Night Bus", "mix_name": "Radio Edit"}),
        ("Bus [Ivy Extended Remix]", {"title": "Bus", "mix_name": "Ivy Extended Remix", "remixer": "Ivy"}),
        ("Bus (Clean) (Ivy's 5am Remix)", {"title": "Bus (Clean)", "mix_name": "Ivy's 5am Remix", "remixer": "Ivy"}),
        ("Bus (2019 Remix)", {"title": "Bus", "mix_name": "2019 Remix"}),
        ("(I Can't Get No) Satisfaction", {}),
        ("Night Bus (feat. Ivy)", {}),
    ],
)
def test_taking_the_mix_name_out_of_the_title(title, expected):
    assert changes(MixName(remove_from_title=True), title=title) == expected


def test_a_mix_name_is_copied_by_default_and_never_replaces_another():
    assert changes(MixName(), title="Night Bus (Dub)") == {"mix_name": "Dub"}
    assert changes(MixName(remove_from_title=True), title="Night Bus (Dub)", mix_name="Sunrise Mix") == {}


@pytest.mark.parametrize(
    ("move_to", "before", "after"),
    [
        (None, ("Moss Ft Ivy", "Bus (Featuring Oak)"), ("Moss feat. Ivy", "Bus (feat. Oak)")),
        (None, ("Little Feat", "50 Ft Queenie"), ("Little Feat", "50 Ft Queenie")),
        (None, ("Daft Punk", "Soft. Defeat Me"), ("Daft Punk", "Soft. Defeat Me")),
        ("artist", ("Moss", "Bus (ft.Ivy) [Dub]"), ("Moss feat. Ivy", "Bus [Dub]")),
        ("artist", ("Moss, Ivy", "Bus feat. Ivy (Dub)"), ("Moss, Ivy", "Bus (Dub)")),
        ("artist", ("Moss", "Bus (Oak feat. Ivy Remix)"), ("Moss", "Bus (Oak feat. Ivy Remix)")),
        ("title", ("Moss ft. Ivy & Oak", "Bus (Dub)"), ("Moss", "Bus (feat. Ivy & Oak) (Dub)")),
    ],
)
def test_featuring(move_to, before, after):
    details = dict(zip(("artist", "title"), before, strict=True))
    assert tuple((details | changes(Featuring(move_to=move_to), **details)).values()) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Night Bus [www.dj-pool.to]", "Night Bus"),
        ("Night Bus (Dub) - freetunes.ru", "Night Bus (Dub)"),
        ("(mp3.example.com) Night Bus", "Night Bus"),
        ("Visit https://moss.example.com/album?x=1", ""),
        ("Big drop. Downloaded from example.net", "Big drop."),
        ("will.i.am, Mr.Oizo and Fred again..", "will.i.am, Mr.Oizo and Fred again.."),
        ("Bookings: moss@example.com", "Bookings: moss@example.com"),
    ],
)
def test_web_addresses(before, after):
    assert changes(WebAddresses(), comment=before).get("comment", before) == after


def test_a_title_that_is_only_a_web_address_stays():
    assert changes(WebAddresses(), title="www.example.com", album="www.example.com") == {"album": ""}


def test_spaces():
    assert title_after(Spaces(), "Night_Bus_(_Dub_)") == "Night Bus (Dub)"
    assert title_after(Spaces(), "Night \N{NO-BREAK SPACE}Bus") == "Night Bus"
    assert title_after(Spaces(), "u_ziq") == "u_ziq"


@pytest.mark.parametrize(
    ("code_page", "text"),
    [
        ("cp1251", "Группа крови (DJ Mix)"),
        ("koi8-r", "Кино"),
        ("cp1250", "Żółć i łza"),
        ("cp1253", "Καλημέρα"),
        ("shift-jis", "東京の夜 アルバム"),
        ("gbk", "月亮代表我的心"),
        ("big5", "甜蜜蜜"),
        ("euc-kr", "강남스타일"),
    ],
)
def test_text_that_a_scan_garbled_is_read_again(code_page, text):
    scanned = clean(from_latin_1(text.encode(code_page).decode("latin-1")))
    assert scanned != text
    assert title_after(Garbled(code_page=code_page), scanned) == text


@pytest.mark.parametrize("code_page", ["utf-8", "cp1251", "cp1253", "shift-jis", "gbk", "euc-kr"])
@pytest.mark.parametrize("text", ["Café del Mar", "Björk", "Sigur Rós", "Déjà vu à Paris", "Кино", "Don’t"])
def test_text_that_is_right_is_not_read_again(code_page, text):
    assert title_after(Garbled(code_page=code_page), text) == text


def test_the_suggested_fixes_work_together_and_then_find_nothing_more():
    untidy = {"title": "DJ_MOSS_FT_IVY_-_NIGHT_BUS_(DUB)", "artist": "www.example.com", "album": "CafÃ©"}
    tidied = changes(SUGGESTED, **untidy)
    assert tidied == {"title": "Night Bus (Dub)", "artist": "DJ Moss feat. Ivy", "album": "Café"}
    assert changes(SUGGESTED, **tidied) == {}


def test_near_identical_names_get_the_commonest_spelling():
    names = {"Drum & Bass": 9, "drum and bass": 2, "DnB": 3, "Drum'n'Bass": 1, "Beyoncé": 1, "Beyonce": 1}
    names |= {"The Orb": 2, "Orb, The": 1, "!!!": 1, "???": 1, "Мой": 1, "Мои": 1}
    expected = dict.fromkeys(("drum and bass", "DnB", "Drum'n'Bass"), "Drum & Bass")
    assert spellings.preferred(Counter(names), typos=False) == expected | {"Beyonce": "Beyoncé", "Orb, The": "The Orb"}


def test_only_a_rare_name_is_taken_for_a_typo():
    names = {"Deep House": 30, "Deep Huose": 1, "Afrobeats": 30, "Afrobeat": 2, "Hardcore": 5, "Hardcode": 4}
    names |= {"1990s Pop": 30, "1980s Pop": 1, "Dub": 30, "Dab": 1}
    assert spellings.preferred(Counter(names), typos=True) == {"Deep Huose": "Deep House"}
    assert spellings.preferred(Counter(names), typos=False) == {}
