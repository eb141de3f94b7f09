"""A web server on the bed's internet, from which nodes download the files of a folder."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from bed import layout
from bed.standins.server import StandIn


class Downloads(StandIn):
    address = layout.INTERNET_ADDRESS

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def answer(self, request):
        name = Path(unquote(urlsplit(request.path).path).lstrip("/"))
        if request.method != "GET" or ".." in name.parts or not (self.folder / name).is_file():
            return 404, "Not Found"
        return 200, (self.folder / name).read_bytes()
