def dead_preview(app):
    for subject, width in (("Your order has shipped", "320px"), ("Welcome to the shop", "768px")):
        app.browse(
            "/",
            f"click text={subject}",
            "wait iframe.panel-html",
            "click [ng-click*=viewport]",
            f'click [ng-click*="{width}"]',
            f'wait iframe.panel-html[style*="{width}"]',
            "wait iframe.panel-html[height], iframe.panel-html[style*=height]",  # The page has finished with the mail.
        )


def works(app):
    app.browse("/", "click text=Reset your password", "expect Your code is 481516")
    client = app.client()
    assert len(client.get("/email").json()) == 4
    assert "Teapot" in client.get("/email/c3shippd/html").text
    assert client.delete("/email/d4report").ok
    assert len(client.get("/email").json()) == 3
