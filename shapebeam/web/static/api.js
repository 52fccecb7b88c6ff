// Requests to the server, with the token if it wants one.

let asking = null;

function askForToken() {
  const dialog = document.getElementById("login");
  asking ??= new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      sessionStorage.setItem("token", dialog.querySelector("input").value);
      asking = null;
      resolve();
    }, { once: true });
    dialog.showModal();
  });
  return asking;
}

export async function request(path, parameters = {}, body = undefined) {
  const query = new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one])));
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}?${query}`, {
    method: body ? "POST" : "GET",
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body,
  });
  if (response.status === 401) {
    await askForToken();
    return request(path, parameters, body);
  }
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
    throw new Error(Array.isArray(detail) ? `${detail[0].loc.at(-1)}: ${detail[0].msg}` : detail);
  }
  return response;
}

export const get = async (...details) => (await request(...details)).json();
