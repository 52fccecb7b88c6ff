// Requests to the server, with the token if it wants one.

let asking = null;

function askForToken(problem) {
  const dialog = document.getElementById("login");
  const input = dialog.querySelector("input");
  asking ??= new Promise((resolve) => {
    dialog.querySelector(".error").textContent = problem;
    input.value = "";
    dialog.addEventListener(
      "close",
      () => {
        // Mail programs put quotes around a token, and a header can hold only plain characters.
        const token = input.value.trim().replace(/^["'“”‘’]+|["'“”‘’]+$/g, "");
        sessionStorage.setItem("token", token.replace(/[^ -~]/g, "?"));
        asking = null;
        resolve();
      },
      { once: true },
    );
    dialog.showModal();
  });
  return asking;
}

export async function request(path, parameters = {}, options = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value !== undefined));
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}?${query}`, { ...options, headers }).catch(() => {
    throw new Error("the server does not answer; is it still running?");
  });
  if (response.status === 401) {
    if (token === sessionStorage.getItem("token")) await askForToken(token ? "That token is wrong. Try again." : "");
    return request(path, parameters, options);
  }
  if (!response.ok) {
    const { detail } = await response
      .json()
      .catch(() => ({ detail: `the server failed with error ${response.status}` }));
    throw new Error(detail);
  }
  return response;
}

export const get = async (...details) => (await request(...details)).json();

export function post(path, value = {}) {
  return get(
    path,
    {},
    { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(value) },
  );
}
