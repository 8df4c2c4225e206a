// Node's HTTP server before one backend, on loopback.
//
//	node app_basket.js PORT BACKEND_PORT
//
//	/rows/COUNT/MS	makes so many calls of that length, one after another, and then answers
//	/track/MS	starts a call of that length, and answers without waiting for it
'use strict';
const http = require('http');
const [port, backendPort] = process.argv.slice(2).map(Number);
const agent = new http.Agent({ keepAlive: true });

function call(ms) {
	return new Promise(resolve => {
		http.get({ host: '127.0.0.1', port: backendPort, path: `/sleep/${ms}`, agent },
			answer => answer.resume().on('end', resolve));
	});
}

async function handle(request, reply) {
	const [, action, ...numbers] = request.url.split('/');
	if (action === 'track')
		call(numbers[0]);
	else
		for (let row = 0; row < Number(numbers[0]); row++)
			await call(numbers[1]);
	reply.end('ok');
}

http.createServer(handle).listen(port, '127.0.0.1', () => console.log('ready'));
