// Node's servers, on loopback.
//
//	node shop.js PORT [block | http2 | tls PEM_FILE]
//
//	/sleep/MS	answers from a timer, once it has read the whole request
//
// Any other path is answered at once. `block` keeps the event loop busy for 100 ms in each second.
'use strict';
const [port, mode, pemFile] = process.argv.slice(2);

function handle(request, reply) {
	const [, action, ms] = request.url.split('/');
	request.resume().on('end', () => {
		if (action === 'sleep')
			setTimeout(() => reply.end('ok'), Number(ms));
		else
			reply.end('ok');
	});
}

function block() {
	for (const end = performance.now() + 100; performance.now() < end;)
		;
}

function createServer() {
	if (mode === 'http2')
		return require('http2').createServer(handle);
	if (mode === 'tls') {
		const pem = require('fs').readFileSync(pemFile);
		return require('https').createServer({ key: pem, cert: pem }, handle);
	}
	return require('http').createServer(handle);
}

if (mode === 'block')
	setInterval(block, 1000);
createServer().listen(Number(port), '127.0.0.1', () => console.log('ready'));
