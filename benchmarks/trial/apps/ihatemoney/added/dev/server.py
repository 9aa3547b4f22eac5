"""The app as we run it in development: SQLite, fixed exchange rates and no mail."""

from pathlib import Path

from ihatemoney.currency_convertor import CurrencyConverter
from ihatemoney.run import create_app


class Settings:
    SQLALCHEMY_DATABASE_URI = f"sqlite:///{Path('var/budget.db').resolve()}"
    SECRET_KEY = "development"
    SESSION_COOKIE_SECURE = False
    MAIL_SUPPRESS_SEND = True


CurrencyConverter().get_rates = lambda: {"USD": 1.0, "EUR": 0.9, "GBP": 0.8, CurrencyConverter.no_currency: 1.0}
app = create_app(Settings)
