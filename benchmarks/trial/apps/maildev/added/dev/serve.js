// The web interface alone. SMTP would start with listen().
const MailDev = require('..')

MailDev({ ip: '127.0.0.1', web: process.env.PORT, mailDirectory: 'var/mail' })
