"""Each is sent inside the transaction. A single new item, or a retry, is announced by Django's post_save."""

from django.dispatch import Signal

items_added = Signal()  # a bulk add, with `queue_id` and `count`
item_postponed = Signal()  # with `item`
item_got_result = Signal()  # with `item`
