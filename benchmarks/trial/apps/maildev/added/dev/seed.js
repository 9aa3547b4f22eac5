// Fills var/mail with what a small shop sends.
const fs = require('fs')

const mails = [
  ['a1welcom', 'alice', 'Welcome to the shop', 'html', '<h1>Welcome, Alice</h1><p>Your account is ready.</p>'],
  ['b2passwd', 'bob', 'Reset your password', 'plain', 'Your code is 481516. It is good for an hour.'],
  ['c3shippd', 'alice', 'Your order has shipped', 'html', '<h1>On its way</h1><ul><li>Teapot</li><li>Two cups</li></ul>'],
  ['d4report', 'carol', 'Nightly report', 'plain', 'Orders: 12\r\nRefunds: 1']
]

fs.mkdirSync('var/mail', { recursive: true })
mails.forEach(([id, to, subject, type, body], index) => {
  const lines = [
    'From: shop@example.com',
    `To: ${to}@example.com`,
    `Subject: ${subject}`,
    `Date: ${new Date(Date.UTC(2022, 2, index + 1, 9)).toUTCString()}`,
    'MIME-Version: 1.0',
    `Content-Type: text/${type}; charset=utf-8`,
    '',
    body
  ]
  fs.writeFileSync(`var/mail/${id}.eml`, lines.join('\r\n') + '\r\n')
})
