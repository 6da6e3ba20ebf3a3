from ledgerly.money import format_cents, to_cents


def test_a_price_keeps_every_cent():
    assert to_cents("19.99") == 1999


def test_cents_are_shown_with_two_places():
    assert format_cents(500) == "5.00"
