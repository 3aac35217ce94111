"""Slice and 3D views, drawn off screen by Slicer's own displayable managers."""

import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

SIZE = 480


class _View:
    def __init__(self, application, factory, node, managers):
        self.renderer, self._window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(SIZE, SIZE)
        self._window.AddRenderer(self.renderer)
        self._interactor = vtk.vtkRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        factory.SetMRMLApplicationLogic(application)
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, self.renderer)
        self._managers.SetMRMLDisplayableNode(node)
        self.node = node

    def picture(self):
        """RGB pixels, top row first."""
        self._window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self._window)
        grab.ReadFrontBufferOff()
        grab.Update()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return pixels.reshape(SIZE, SIZE, 3)[::-1].copy()

    def close(self):
        self._managers.SetMRMLDisplayableNode(None)
        self._window.Finalize()


class SliceView(_View):
    def __init__(self, application):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        node = self._logic.AddSliceNode("Red")
        node.SetDefaultOrientation("Axial")
        node.SetOrientationToAxial()
        self._logic.ResizeSliceNode(SIZE, SIZE)
        node.SetFieldOfView(220, 220, 1)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        managers = ["vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager"]
        super().__init__(application, factory, node, managers)
        self._image = vtk.vtkImageMapper()
        self._image.SetColorWindow(255)
        self._image.SetColorLevel(127.5)
        backdrop = vtk.vtkActor2D()
        backdrop.SetMapper(self._image)
        backdrop.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(backdrop)

    def picture(self):
        self._image.SetInputConnection(self._logic.GetImageDataConnection())
        return super().picture()

    def close(self):
        super().close()
        self._logic.SetMRMLScene(None)


class ThreeDView(_View):
    def __init__(self, application):
        self._logic = slicer.vtkMRMLViewLogic()
        self._logic.SetMRMLApplicationLogic(application)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        node = self._logic.AddViewNode("1")
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        node.SetBackgroundColor(0, 0, 0)
        node.SetBackgroundColor2(0, 0, 0)
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        managers = [
            "vtkMRMLCameraDisplayableManager",
            "vtkMRMLViewDisplayableManager",
            "vtkMRMLSegmentationsDisplayableManager3D",
            "vtkMRMLMarkupsDisplayableManager",
        ]
        super().__init__(application, factory, node, managers)

    def close(self):
        super().close()
        self._logic.SetMRMLScene(None)
