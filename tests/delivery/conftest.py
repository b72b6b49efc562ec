def rss(*numbers):
    items = "".join(
        f"<item><title>Post {n} &amp; more</title><link>https://blog.example/{n}</link><pubDate>Mon, 0{n} Jun 2026 23:30:00 +0000</pubDate>"
        f'<enclosure url="https://blog.example/{n}.jpg" type="image/jpeg" length="1"/><description>&lt;b&gt;Text {n}&lt;/b&gt;</description></item>'
        for n in numbers
    )
    return f'<rss version="2.0"><channel><title>Blog</title>{items}</channel></rss>'


def item(address, rest="", fields=""):
    return f"<feedItem><recipient><email>{address}</email>{fields}</recipient>{rest}</feedItem>"


def feed(*items):
    return f"<deliveryFeed>{''.join(items)}</deliveryFeed>"


def people(count):
    return "email\n" + "".join(f"p{n}@example.com\n" for n in range(count))
