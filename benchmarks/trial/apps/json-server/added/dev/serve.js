// The server without its command line, which would look for updates.
const jsonServer = require('../lib/server')

const app = jsonServer.create()
app.use(jsonServer.defaults())
app.use(jsonServer.router('var/db.json'))
app.listen(process.env.PORT, '127.0.0.1')
