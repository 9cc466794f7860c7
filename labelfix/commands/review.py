from labelfix.review.review import Review
from labelfix.review.server import Server
from labelfix.settings.fields import step
from labelfix.settings.review import ReviewSettings


@step(ReviewSettings)
def review(settings: ReviewSettings) -> Server:
    """Return a server that is listening, for the caller to announce and then `serve`."""
    return Server(Review(settings.run), settings.port or 0, settings.browser)
