// An OpenID provider shaped like a Keycloak realm. Anyone signs in by stating a name.
// Its one argument is a JSON file, which tests change while it runs.
const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { Provider } = require("oidc-provider");

const realm = () => JSON.parse(readFileSync(process.argv[2], "utf8"));
const { issuer, ports, keys, client, audience } = realm();
const { pathname: mount, host: publicHost } = new URL(issuer);
const user = (id) => ({ name: id, roles: [], token_seconds: 3600, ...realm().users[id] });

const provider = new Provider(issuer, {
  // A native client may return to any port on loopback.
  clients: [{ ...client, application_type: "native", grant_types: ["authorization_code", "refresh_token"] }],
  jwks: { keys },
  cookies: { keys: [client.client_secret] },
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["name"] },
  findAccount: (_, id) => (user(id).disabled ? undefined : { accountId: id, claims: () => ({ sub: id }) }),
  extraTokenClaims: (_, { accountId }) => ({ name: user(accountId).name, realm_access: { roles: user(accountId).roles } }),
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  expiresWithSession: () => false,
  ttl: { AccessToken: (_, token) => user(token.accountId).token_seconds },
  // Its own pages would load a font from the internet.
  renderError: (context, error) => (context.body = error),
  interactions: { url: (_, interaction) => `${mount}/interaction/${interaction.uid}` },
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: {
      logoutSource: (context, form) => {
        context.body = `<!doctype html>${form}<button form="op.logoutForm" name="logout" value="yes">Yes</button>`;
      },
    },
    resourceIndicators: {
      defaultResource: () => "urn:slipmat",
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }),
    },
  },
});

async function interact(request, response) {
  const { session } = await provider.interactionDetails(request, response);
  const accountId = session?.accountId ?? new URL(request.url, issuer).searchParams.get("user");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    return response.end("<!doctype html><title>Sign in</title><form><input name=user><button>Sign in</button></form>");
  }
  const grant = new provider.Grant({ accountId, clientId: client.client_id });
  grant.addOIDCScope("openid profile");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const answer = provider.callback();

function serve(request, response) {
  const { down, split, states_public_urls } = realm();
  const path = request.url.slice(mount.length);
  const forGateway = /^\/(\.well-known|jwks|token)/.test(path);
  if (down || (split && forGateway !== (request.socket.localPort === ports.internal))) {
    return response.writeHead(503).end();
  }
  if (path.startsWith("/interaction/")) return interact(request, response).catch(() => response.writeHead(400).end());
  if (states_public_urls) request.headers.host = publicHost;
  Object.assign(request, { originalUrl: request.url, url: path });
  answer(request, response);
}

for (const port of Object.values(ports)) createServer(serve).listen(port, "127.0.0.1");
