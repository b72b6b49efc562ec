<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0">
  <channel>
    <title>Sample shop blog</title>
    <link>https://shop.example/blog/</link>
    <item>
      <title>Five teas for long evenings</title><link>https://shop.example/blog/4</link><pubDate>Mon, 07 Dec 2026 08:00:00 +0000</pubDate><category>Guides</category>
      <description><![CDATA[<p>From smoky to sweet, and <b>none with caffeine</b>.</p>]]></description>
    </item>
    <item>
      <title>How hot should the water be?</title><link>https://shop.example/blog/3</link><pubDate>Tue, 17 Nov 2026 08:00:00 +0000</pubDate><category>Brewing</category>
      <description><![CDATA[<p>Green tea turns bitter above 80 °C. Black tea wants a rolling boil.</p>]]></description>
    </item>
    <item>
      <title>The autumn harvest is in</title><link>https://shop.example/blog/2</link><pubDate>Thu, 22 Oct 2026 08:00:00 +0000</pubDate><category>News</category>
      <description><![CDATA[<p>Two new oolongs, and the return of silver needle.</p>]]></description>
    </item>
    <item>
      <title>Cold brew in three steps</title><link>https://shop.example/blog/1</link><pubDate>Wed, 15 Jul 2026 08:00:00 +0000</pubDate><category>Brewing</category>
      <description><![CDATA[<p>Leaves, cold water and a night in the fridge.</p>]]></description>
    </item>
  </channel>
</rss>
