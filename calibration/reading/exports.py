"""Retweets in the JSON of Twitter and Bluesky. Only the fields declared here are parsed."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

Id = str | int | float | None  # a float that is not exact is refused with the other ids
ROLES = ("source", "target", "time", "tweet", "source_handle", "target_handle")
Retweet = tuple[Id, Id, str | int | None, Id, str | None, str | None]
Posts = Iterator[Retweet | None]  # None for a post that is no retweet


class User(Struct, gc=False, frozen=True):
    id: Id = None
    id_str: str | None = None
    username: str | None = None
    screen_name: str | None = None


class Tweet(Struct, gc=False):
    """A tweet of API v2, or a reference to one. Flattening adds the authors."""

    id: Id = None
    type: str | None = None
    author_id: Id = None
    author: User = User()
    created_at: str | None = None
    referenced_tweets: list[Tweet] | None = None


class Includes(Struct, gc=False, frozen=True):
    tweets: tuple[Tweet, ...] = ()
    users: tuple[User, ...] = ()


class Page(Tweet, gc=False):
    """A line of API v2: a page of tweets, a streamed tweet, or itself a flattened tweet."""

    data: list[Tweet] | Tweet | None = None
    includes: Includes = Includes()


def twitter_v2(page: Page) -> Posts:
    """Pages as twarc saves them, streams, and flattened tweets."""
    authors = {tweet.id: tweet.author_id for tweet in page.includes.tweets}
    handles = {user.id: user.username for user in page.includes.users}
    for tweet in page.data if isinstance(page.data, list) else [page.data or page]:
        references = tweet.referenced_tweets or ()
        original = next((other for other in references if other.type == "retweeted"), None)
        if original is None:
            yield None
            continue
        source, target = tweet.author_id, original.author_id or authors.get(original.id)
        yield (
            source,
            target,
            tweet.created_at,
            tweet.id,
            tweet.author.username or handles.get(source),
            original.author.username or handles.get(target),
        )


class Status(Struct, gc=False):
    """A tweet of API v1.1. Delete and limit notices have none of these fields."""

    id: Id = None
    id_str: str | None = None
    created_at: str | None = None
    user: User = User()
    retweeted_status: Status | None = None


def twitter_v1(tweet: Status) -> Posts:
    """Tweets of API v1.1."""
    if tweet.retweeted_status is None:
        yield None
        return
    source, target = tweet.user, tweet.retweeted_status.user
    yield (
        source.id_str or source.id,
        target.id_str or target.id,
        tweet.created_at,
        tweet.id_str or tweet.id,
        source.screen_name,
        target.screen_name,
    )


class Record(Struct, gc=False, frozen=True):
    subject: Any = None  # each collection gives it a type of its own


class Commit(Struct, gc=False, frozen=True):
    operation: str = ""
    collection: str = ""
    rkey: str | None = None
    record: Record = Record()


class Event(Struct, gc=False):
    """An event of Bluesky's Jetstream."""

    did: str | None = None
    kind: str = ""
    time_us: int | str | None = None
    commit: Commit = Commit()


def jetstream(event: Event) -> Posts:
    """Reposts. The subject's address is `at://DID/collection/key`."""
    commit, subject = event.commit, event.commit.record.subject
    repost = "commit", "app.bsky.feed.repost", "create"
    if (event.kind, commit.collection, commit.operation) != repost:
        yield None
        return
    uri = str(subject.get("uri")) if isinstance(subject, dict) else ""
    author = uri.split("/")[2] if uri.startswith("at://") else None
    yield event.did, author, event.time_us, commit.rkey, None, None


def recognise(record: dict[str, Any]) -> tuple[type, Callable[[Any], Posts]] | None:
    """The type and the reader of the export that a record comes from, if it is one."""
    if {"did", "time_us", "kind"} <= record.keys():
        return Event, jetstream
    if "retweeted_status" in record or (
        isinstance(record.get("user"), dict) and "id_str" in record
    ):
        return Status, twitter_v1
    if isinstance(record.get("data"), list | dict) or "referenced_tweets" in record:
        return Page, twitter_v2
    if {"author_id", "id", "text"} <= record.keys() and "retweeted_user_id" not in record:
        return Page, twitter_v2
    return None
