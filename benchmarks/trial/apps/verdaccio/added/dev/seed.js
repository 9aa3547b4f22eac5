// Fills var/ with one account and the teams' packages.
const crypto = require('crypto');
const fs = require('fs');
const zlib = require('zlib');

// An archive that holds a short package.json and nothing else.
function pack(manifest) {
  const text = JSON.stringify(manifest);
  const tar = Buffer.alloc(2048);
  tar.write('package/package.json');
  tar.write('0000644', 100);
  tar.write(text.length.toString(8).padStart(11, '0'), 124);
  tar.write('        0', 148);
  tar.write(tar.reduce((sum, byte) => sum + byte).toString(8).padStart(6, '0') + '\0', 148);
  tar.write(text, 512);
  return zlib.gzipSync(tar);
}

const teams = 'billing catalog checkout data growth internal mobile platform search support'.split(' ');
const topics = 'account address audit cart coupon email export invoice locale order price refund report stock tax'.split(' ');
const parts = (
  'api cache cli client config docs events fixtures forms hooks jobs metrics mocks model queue schema store types ui utils'
).split(' ');

const list = [];
for (const team of teams) {
  for (const topic of topics) {
    for (const part of parts) {
      const name = `${team}-${topic}-${part}`;
      const version = `1.${list.length % 7}.0`;
      const file = `${name}-${version}.tgz`;
      const archive = pack({name, version});
      const dist = {tarball: `http://localhost/${name}/-/${file}`, shasum: crypto.createHash('sha1').update(archive).digest('hex')};
      const release = {name, version, description: `The ${team} team's ${topic} ${part}`, author: {name: 'alice'}, dist};
      const metadata = {name, 'versions': {[version]: release}, 'dist-tags': {latest: version}, 'readme': `# ${name}`};
      fs.mkdirSync(`var/storage/${name}`, {recursive: true});
      fs.writeFileSync(`var/storage/${name}/package.json`, JSON.stringify(metadata));
      fs.writeFileSync(`var/storage/${name}/${file}`, archive);
      list.push(name);
    }
  }
}
fs.writeFileSync('var/storage/.sinopia-db.json', JSON.stringify({list, secret: 'development-only'}));
fs.writeFileSync('var/htpasswd', `alice:{SHA}${crypto.createHash('sha1').update('wonderland').digest('base64')}\n`);
