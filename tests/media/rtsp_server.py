"""Serves a red picture at rtsp://nurse:hunter2@127.0.0.1:PORT/eye and prints PORT. Run by the system's Python."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
camera = GstRtspServer.RTSPMediaFactory()
camera.set_launch(
    "videotestsrc is-live=true pattern=red ! video/x-raw,format=I420,width=160,height=120,framerate=30/1"
    " ! jpegenc ! rtpjpegpay name=pay0"
)
rights = "viewer, media.factory.access=(boolean)true, media.factory.construct=(boolean)true"
camera.add_role_from_structure(Gst.Structure.new_from_string(rights))
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
login = GstRtspServer.RTSPAuth()
login.add_basic(login.make_basic("nurse", "hunter2"), token)

server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.set_auth(login)
server.get_mount_points().add_factory("/eye", camera)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
